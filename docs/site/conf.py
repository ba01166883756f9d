"""Sphinx's settings. The source folder is the repository, so links work as they do on GitHub."""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "gibbsfield"
release = metadata.version(project)
extensions = ["myst_parser", "api_reference", "mathml", "navigation"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md"]
exclude_patterns = [".*", "results", "site"]  # large folders, which need not be searched

myst_enable_extensions = ["dollarmath", "fieldlist"]
myst_fence_as_directive = ["api", "math"]
myst_heading_anchors = 4
# As on GitHub, "$ ls" and "$5 or $6" are not mathematics.
myst_dmath_allow_space = False
myst_dmath_allow_digits = False
smartquotes_action = "D"  # dashes only, so that a quoted value can be copied
highlight_language = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False
