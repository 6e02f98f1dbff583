from oddrows.persistence.serialiser import restore_entries


def restore(annotation, plain):
    """The reverse of `to_plain`, for one value."""
    return restore_entries({"value": annotation}, {"value": plain})["value"]
