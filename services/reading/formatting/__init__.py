"""Shows a value as a spreadsheet's format code does (ECMA-376, part 1, 18.8.31)."""
