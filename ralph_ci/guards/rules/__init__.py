"""One module for each guard, with a function `objections(inspection)`. `ralph_ci.guards` lists them in order."""
