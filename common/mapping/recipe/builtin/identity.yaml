about: Keep every name and layout, and change only the file format
layout: torch
steps: []
