"""Graphs, tensors, variables and sessions. Programs reach them through tailrace.v1."""
