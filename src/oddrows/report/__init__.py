"""The HTML report: plain data first, then escaped templates."""

from oddrows.report.page import render, render_for_notebook
from oddrows.report.shell import check_page_path, save_page

__all__ = ["check_page_path", "render", "render_for_notebook", "save_page"]
