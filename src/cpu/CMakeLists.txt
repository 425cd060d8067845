ferrule_layer()
