package dataset

// OrZero is what an optional column holds, or its zero.
func OrZero[T any](column *T) (value T) {
	if column != nil {
		value = *column
	}
	return value
}
