"""The HTML report: summary data first, then escaped templates."""

from oddrows.report.page import check_page_path, render, render_for_notebook, save_page

__all__ = ["check_page_path", "render", "render_for_notebook", "save_page"]
