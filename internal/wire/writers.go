package wire

// UnrepeatedTasks stands in place of a Writer's node id. That Writer counts the tasks which a retry of
// the node with its name did not queue, because they may not be sent twice. The history has
// only the name of the node that wrote a task's outcome, so the count cannot stay under an id.
const UnrepeatedTasks = "unrepeated"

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
