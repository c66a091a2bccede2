import pytest

from boxeval.cli import main


@pytest.fixture
def run(capsys):
    """Runs a command that must end with `status`. Gives its output, or for status 2 its error."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(map(str, arguments))
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status == 2 else printed.out

    return run
