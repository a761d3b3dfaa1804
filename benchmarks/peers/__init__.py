"""Adapters for the tools that cuecard is compared with."""
