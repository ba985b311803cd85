"""Altair charts of aggregates, for both the pages and the report."""
