//go:build etcd

// Command etcd is a one-member etcd that takes the flags which envtest passes.
// It is new enough for kube-apiserver to answer lists from its watch cache, as in
// a real cluster. The build tag spares other builds etcd's dependencies.
package main

import (
	"context"
	"flag"
	"log"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
)

func main() {
	config := embed.NewConfig()
	config.LogLevel, config.UnsafeNoFsync = "error", true
	flag.StringVar(&config.Dir, "data-dir", "", "the `folder` for the data")
	urlFlag(&config.ListenPeerUrls, "listen-peer-urls")
	urlFlag(&config.ListenClientUrls, "listen-client-urls")
	urlFlag(&config.AdvertiseClientUrls, "advertise-client-urls")
	urlFlag(&config.ListenMetricsUrls, "listen-metrics-urls")
	flag.Parse()
	if err := serve(config); err != nil {
		log.Fatal(err)
	}
}

func urlFlag(urls *[]url.URL, name string) {
	flag.Func(name, "one `URL`", func(value string) (err error) {
		*urls, err = types.NewURLs([]string{value})
		return err
	})
}

func serve(config *embed.Config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	defer server.Close()
	select {
	case <-ctx.Done():
		return nil
	case err := <-server.Err():
		return err
	}
}
