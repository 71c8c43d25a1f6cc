"""The ways in which datasets are published, one to a file.

Each has `recognise`, which gives `earmark init` the `dataset` settings for a folder of its sort or
else nothing, and `read`, which lists the clips under those settings. `lists` and `pattern` add to
another layout's clips, and so have `apply` in place of `read`.
"""
