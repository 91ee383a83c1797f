"""Sphinx's settings. Build the manual with `./run sphinx-build -W docs build/manual`."""

import sys
from pathlib import Path

import olmcore

sys.path.insert(0, str(Path(__file__).parent))

project = "olmcore"
release = olmcore.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "_generate"]

# Links to headings are then spelt as on GitHub.
myst_heading_anchors = 3
# Typographic quotes would also turn the "--" of a flag into a dash.
smartquotes = False
default_role = "code"

add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_title = "olmcore"
html_show_copyright = False
html_theme_options = {"page_width": "1200px", "sidebar_width": "270px"}
html_sidebars = {"**": ["about.html", "searchfield.html", "navigation.html"]}
