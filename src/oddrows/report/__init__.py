"""The HTML report: summary data first, then escaped templates."""

from oddrows.report.page import render, render_for_notebook, save_page

__all__ = ["render", "render_for_notebook", "save_page"]
