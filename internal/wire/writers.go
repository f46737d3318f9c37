package wire

// Of returns the entry for a node and name, which it adds if need be.
func (w *Writers) Of(node, name string) *Writer {
	for _, writer := range w.All {
		if writer.Node == node && writer.Name == name {
			return writer
		}
	}
	writer := &Writer{Node: node, Name: name}
	w.All = append(w.All, writer)
	return writer
}
