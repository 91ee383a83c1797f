"""Exact spectra: by enumeration, by elimination or in closed form."""
