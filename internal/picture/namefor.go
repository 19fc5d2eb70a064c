package picture

// NameFor returns the name that [Library.Add] would give, and stores nothing.
func NameFor(data []byte) (string, error) {
	clean, err := Clean(data)
	if err != nil {
		return "", err
	}
	return nameOf(clean), nil
}
