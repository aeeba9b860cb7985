# Built from src/python. Only the package itself uses it.
from typing import Any

def __getattr__(name: str) -> Any: ...
