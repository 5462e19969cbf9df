// Command image packs Linux builds of the collector into a multi-arch OCI image, without a container engine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	version := flag.String("version", "latest", "the image's version, and its tag in the layout")
	folder := flag.String("layout", "dist/image", "the folder to write an OCI layout to")
	push := flag.String("push", "", "also push to this registry/name:tag, with the credentials of docker login")
	flag.Parse()
	if err := run(flag.Args(), *version, *folder, *push); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(binaries []string, version, folder, push string) error {
	if len(binaries) == 0 {
		return errors.New("name a Linux binary for each architecture")
	}
	index, err := newIndex(binaries, version)
	if err != nil {
		return err
	}
	written, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	if err = written.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version})); err != nil {
		return err
	}
	fmt.Println("Wrote", folder)
	if push == "" {
		return nil
	}

	// Strict, so that a short name is not taken for one on a public registry.
	tag, err := name.NewTag(push, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("write the image as registry/name:tag, not %q: %w", push, err)
	}
	if err = remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Println("Pushed", tag)
	return nil
}
