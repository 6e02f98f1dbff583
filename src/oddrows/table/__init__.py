"""The one table type, and adapters for arrays and other libraries' frames."""
