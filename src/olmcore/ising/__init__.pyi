from ._families import ferromagnet_spectrum as ferromagnet_spectrum
