package credentials

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// assertion signs a short-lived proof of who the client is (RFC 7523). The key itself goes nowhere.
func (c client) assertion(block *pem.Block) (string, error) {
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	var algorithm jose.SignatureAlgorithm
	switch key := key.(type) {
	case *rsa.PrivateKey:
		algorithm = jose.RS256
	case *ecdsa.PrivateKey:
		algorithm = jose.SignatureAlgorithm(fmt.Sprint("ES", min(key.Params().BitSize, 512)))
	}
	var signer jose.Signer
	if err == nil {
		signer, err = jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, (&jose.SignerOptions{}).WithType("JWT"))
	}
	if err != nil {
		return "", toSet(c.SecretName).On(errorf("the secret %s is PEM, but not an RSA or EC key in unencrypted PKCS #8. Convert it with `openssl pkey`", c.SecretName))
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: c.ID, Subject: c.ID, Audience: jwt.Audience{cmp.Or(c.Issuer, c.TokenURL)}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).Serialize()
}
