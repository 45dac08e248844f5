"""An open audiometer: procedures, fitting, records and reports, and the client of the box."""
