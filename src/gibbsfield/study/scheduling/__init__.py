"""From a config to the files and jobs of a run. Nothing here can change a number."""
