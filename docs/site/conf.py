"""The manual as a site. Its source is the whole checkout, so links work there as in a checkout.

sphinx-build -W -c docs/site . site
"""

project = html_title = "boxeval"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/site/index"
include_patterns = ["*.md", "docs/*.md", "docs/site/*.rst"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "code"
napoleon_custom_sections = [("Attributes", "params_style")]
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "Module,Metric,BaseException,Mapping,tuple",
}
