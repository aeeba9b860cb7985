"""The functions at the top level of tailrace.v1 that build ops."""
