"""Formats the results as Markdown tables and as a chart."""
