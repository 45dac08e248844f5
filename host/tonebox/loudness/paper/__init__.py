"""The methods of Trevino, Jesteadt and Neely, JASA 140, 2571 (2016), and of ISO 16832."""
