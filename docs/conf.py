"""The manual as a site: `make docs`."""

from docutils import nodes
from latex2mathml.converter import convert

project = "oddrows"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "oddrows"
html_show_copyright = False
html_math_renderer = "mathml"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

default_role = "code"
autodoc_default_options = {"members": True, "exclude-members": "saved, checks, kinds, pictures"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
# Or an attribute such as `threshold_` would lose its underscore.
strip_signature_backslash = True


def write_mathml(writer, node):
    """Browsers draw MathML themselves, where MathJax would be fetched from the network."""
    if isinstance(node, nodes.math_block):
        equation = convert(node.astext(), display="block")
        writer.body.append(f'<div style="padding: 0.5em 0; font-size: 115%">{equation}</div>')
    else:
        writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
