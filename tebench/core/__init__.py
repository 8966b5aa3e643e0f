"""The objects that everything else speaks in: networks, paths, series, routings and scores."""
