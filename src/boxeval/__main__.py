from boxeval.cli import main

main()
