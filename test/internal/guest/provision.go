package guest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const certificateFile, keyFile = "kubelet-client.crt", "kubelet-client.key"

// writeKubeletClientCertificate makes the self-signed certificate that the API server shows the kubelet.
func (g *Guest) writeKubeletClientCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kube-apiserver", NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	certificatePEM, err := cert.EncodeCertificates(certificate)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return certificatePEM, errors.Join(os.WriteFile(g.path(certificateFile), certificatePEM, 0o600), os.WriteFile(g.path(keyFile), keyPEM, 0o600))
}

// provision gives a fresh guest what differs between runs, and loads its images.
func (g *Guest) provision(kubeletClientCertificate []byte) error {
	kubeconfig, err := g.nodeKubeconfig()
	if err != nil {
		return err
	}
	for path, content := range map[string][]byte{
		"/etc/kubeconfig":         kubeconfig,
		"/etc/kubelet-client.crt": kubeletClientCertificate,
		"/etc/kubelet-port":       []byte(g.kubeletPort),
	} {
		if _, err := g.Run(fmt.Sprintf("echo %s | base64 -d >%s", base64.StdEncoding.EncodeToString(content), path)); err != nil {
			return err
		}
	}
	if _, err := g.Run("until [ -S /run/containerd/containerd.sock ] && ctr -n k8s.io images import /images.tar; do sleep 1; done"); err != nil {
		return err
	}
	return g.setClock()
}

func (g *Guest) nodeKubeconfig() ([]byte, error) {
	node, err := g.Cluster.AddUser("system:node:"+NodeName, "system:nodes")
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.LoadFromFile(node.Kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = "https://"+apiServerInGuest, "localhost"
	}
	return clientcmd.Write(*config)
}

// setClock gives the guest this machine's time. The guest boots up to 2 s behind,
// and its clock stands still while it is frozen. date takes whole seconds only.
func (g *Guest) setClock() error {
	if _, err := g.Run("true"); err != nil {
		return err
	}
	next := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(next))
	_, err := g.Run(fmt.Sprintf("date -s @%d", next.Unix()))
	return err
}
