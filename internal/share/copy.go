package share

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pathfinder/internal/parallel"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
)

// maxCopyBytes is the most that one request copies. S3 refuses over 5 GB, which a
// model's weights pass, and gocloud.dev has no other way.
var maxCopyBytes int64 = 1 << 30

var errTooLarge = errors.New("too large for one copy")

// copyWithin copies an object on the server.
func (b *bucket) copyWithin(ctx context.Context, from, to string, size int64) error {
	var request *s3.CopyObjectInput // with the encryption that the URL asks for
	err := b.blobs.Copy(ctx, b.prefix+to, b.prefix+from, &blob.CopyOptions{BeforeCopy: func(as func(any) bool) error {
		if !as(&request) {
			return nil
		}
		// gocloud.dev writes a space as a plus, which not every server reads back.
		request.CopySource = new(strings.ReplaceAll(*request.CopySource, "+", "%20"))
		if size > maxCopyBytes {
			return errTooLarge
		}
		return nil
	}})
	var client *s3.Client
	if errors.Is(err, errTooLarge) && b.blobs.As(&client) {
		return copyInParts(ctx, client, request, size)
	}
	return err
}

func copyInParts(ctx context.Context, client *s3.Client, whole *s3.CopyObjectInput, size int64) error {
	upload, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: whole.Bucket, Key: whole.Key, ServerSideEncryption: whole.ServerSideEncryption, SSEKMSKeyId: whole.SSEKMSKeyId,
	})
	if err != nil {
		return err
	}
	parts := make([]types.CompletedPart, (size+maxCopyBytes-1)/maxCopyBytes)
	err = parallel.Each(ctx, len(parts), transfers, func(ctx context.Context, i int) error {
		start, number := int64(i)*maxCopyBytes, new(int32(i+1))
		copied, err := client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: whole.Bucket, Key: whole.Key, UploadId: upload.UploadId, PartNumber: number,
			CopySource: whole.CopySource, CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+maxCopyBytes, size)-1)),
		})
		if err == nil {
			parts[i] = types.CompletedPart{PartNumber: number, ETag: copied.CopyPartResult.ETag}
		}
		return err
	})
	if err == nil {
		_, err = client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: whole.Bucket, Key: whole.Key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
	}
	if err != nil { // its parts would be billed for ever
		_, _ = client.AbortMultipartUpload(context.WithoutCancel(ctx), &s3.AbortMultipartUploadInput{Bucket: whole.Bucket, Key: whole.Key, UploadId: upload.UploadId})
	}
	return err
}
