"""The files that mixing uses: noise, impulse responses, and the table of conditions."""
