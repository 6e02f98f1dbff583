"""The HTML report: plain data first, then escaped templates."""

from oddrows.report.saving import check_page_path, save_page
from oddrows.report.scan_page import render, render_for_notebook

__all__ = ["check_page_path", "render", "render_for_notebook", "save_page"]
