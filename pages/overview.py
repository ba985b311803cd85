from splitproof.pages.parts import show

show.heading("Overview", "Can I trust this run?")
