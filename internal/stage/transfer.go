package stage

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// MarshalSettings writes a block's settings, and nothing else of it, for another process.
func MarshalSettings(block any) (json.RawMessage, error) {
	return json.Marshal(settingsIn(reflect.ValueOf(block).Elem()))
}

func settingsIn(v reflect.Value) any {
	inner := reflect.Indirect(v)
	if !inner.IsValid() || v.Type().Implements(reflect.TypeFor[Service]()) {
		return nil
	}
	if !hasSettings(inner.Type()) {
		return v.Interface()
	}
	values := map[string]any{}
	for _, s := range SettingsOf(inner.Type()) {
		values[s.Name] = settingsIn(inner.FieldByIndex(s.Field.Index))
	}
	return values
}

func hasSettings(t reflect.Type) bool { return t.Kind() == reflect.Struct && len(SettingsOf(t)) > 0 }

// UnmarshalSettings gives a new block the settings that [MarshalSettings] wrote.
func UnmarshalSettings(data json.RawMessage, block any) error {
	return setFrom(data, reflect.ValueOf(block).Elem())
}

func setFrom(data json.RawMessage, dst reflect.Value) error {
	if dst.Kind() == reflect.Pointer && string(data) != "null" {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if !hasSettings(dst.Type()) {
		dst.SetZero()
		return json.Unmarshal(data, dst.Addr().Interface())
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	for _, s := range SettingsOf(dst.Type()) {
		if err := setFrom(values[s.Name], dst.FieldByIndex(s.Field.Index)); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}
