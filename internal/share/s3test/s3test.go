// Package s3test runs SeaweedFS on the loopback interface, for tests.
package s3test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // the s3:// scheme

	"pathfinder/internal/freeport"
)

// Bucket exists once Start returns.
const Bucket = "lab"

const identities = `{"identities": [{"name": "test", "credentials": [{"accessKey": "test-key", "secretKey": "test-secret"}], "actions": ["Admin"]}]}`

// Start serves S3 until the test ends, and returns its endpoint. It sets the
// environment so that no client looks anywhere else for a server or a key.
// Root is the repository's.
func Start(t *testing.T, root string) string {
	program, err := exec.LookPath(cmp.Or(os.Getenv("PF_WEED"), filepath.Join(root, ".tools/seaweedfs/bin/weed")))
	if err != nil {
		t.Skip("install SeaweedFS as .ci/run does, or set PF_WEED")
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "s3.json")
	check(t, os.WriteFile(config, []byte(identities), 0o666))
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer log.Close()

	args := []string{
		"-logdir=" + dir, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=100MiB", "-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "f"), "-s3.localSocket=" + filepath.Join(dir, "s"),
	}
	ports, err := freeport.Take(8)
	check(t, err)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	server := exec.CommandContext(t.Context(), program, args...)
	server.Stdout, server.Stderr = log, log
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	endpoint := fmt.Sprint("http://127.0.0.1:", ports[0])
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": "", "AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		if t.Setenv(name, value); value == "" {
			check(t, os.Unsetenv(name))
		}
	}
	if err := awaitBucket(t); err != nil {
		said, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, said)
	}
	return endpoint
}

// awaitBucket returns once a file can be stored.
func awaitBucket(t *testing.T) error {
	bucket, err := blob.OpenBucket(t.Context(), "s3://"+Bucket+"?use_path_style=true")
	check(t, err)
	defer bucket.Close()
	var client *s3.Client
	bucket.As(&client)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(Bucket)}) // an earlier try may have
		if err = bucket.WriteAll(t.Context(), "ready", make([]byte, 1<<16), nil); err == nil {
			break
		}
	}
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
