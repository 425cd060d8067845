"""Ferrule against its peers on pretrained models. Run `make bench`, or `python -m bench --help`."""
