"""The folder that `install` puts on the import path. It holds nothing but the stand-in."""
