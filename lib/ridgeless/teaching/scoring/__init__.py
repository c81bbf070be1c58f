"""Deciding the marks."""
