package dataset

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const imagesColumn = "images"

// embeddedImages is a list of the Hub's Image type, which hubFeatures says it is.
var (
	embeddedImages = arrow.ListOfField(arrow.Field{Name: "element", Nullable: true, Type: arrow.StructOf(
		arrow.Field{Name: "bytes", Type: arrow.BinaryTypes.Binary, Nullable: true},
		arrow.Field{Name: "path", Type: arrow.BinaryTypes.String, Nullable: true},
	)})
	hubFeatures = arrow.NewMetadata([]string{"huggingface"}, []string{`{"info":{"features":{"images":[{"_type":"Image"}]}}}`})
)

type pictured struct {
	Images []string `json:"images"`
}

// EmbedImages returns a batch whose rows hold their images' bytes beside their names.
func EmbedImages(b Batch, bytesOf func(name string) ([]byte, error)) (Batch, error) {
	schema := Schema(b.Schema().Fields())
	at := schema.Index(imagesColumn)
	if at < 0 {
		return b, nil
	}
	rows, err := Decode[pictured](b)
	if err != nil {
		return nil, err
	}
	lists := array.NewBuilder(memory.DefaultAllocator, embeddedImages).(*array.ListBuilder)
	images := lists.ValueBuilder().(*array.StructBuilder)
	for _, row := range rows {
		lists.Append(true)
		for _, name := range row.Images {
			data, err := bytesOf(name)
			if err != nil {
				return nil, err
			}
			images.Append(true)
			images.FieldBuilder(0).(*array.BinaryBuilder).Append(data)
			images.FieldBuilder(1).(*array.StringBuilder).Append(name)
		}
	}
	columns := slices.Clone(b.Columns())
	schema[at].Type, columns[at] = embeddedImages, lists.NewArray()
	return array.NewRecordBatch(arrow.NewSchema(schema, &hubFeatures), columns, b.NumRows()), nil
}

// DetachImages is the inverse of [EmbedImages], and returns the bytes by name. It
// leaves any other batch as it is.
func DetachImages(b Batch) (Batch, map[string][]byte) {
	schema := Schema(b.Schema().Fields())
	at := schema.Index(imagesColumn)
	if at < 0 || !holds(schema[at].Type, embeddedImages) {
		return b, nil
	}
	lists := b.Column(at).(*array.List)
	images := lists.ListValues().(*array.Struct)
	field := func(name string) arrow.Array {
		i, _ := images.DataType().(*arrow.StructType).FieldIdx(name)
		return images.Field(i)
	}
	data, names := field("bytes").(*array.Binary), field("path").(*array.String)
	rows, found := make([]pictured, b.NumRows()), map[string][]byte{}
	for i := range rows {
		start, end := lists.ValueOffsets(i)
		for j := int(start); j < int(end); j++ {
			rows[i].Images, found[names.Value(j)] = append(rows[i].Images, names.Value(j)), data.Value(j)
		}
	}
	return schema.With(SchemaOf[pictured]()).Join(b, Encode(rows)), found
}
