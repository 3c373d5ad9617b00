"""ONNX graphs: write them, read them and run them."""
