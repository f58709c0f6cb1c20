package credentials

import (
	"context"
	"crypto/cipher"
)

// Wrap seals the key of data that is kept outside the vault. The name says whose it is.
//
// Unlike a secret, it doesn't tie the store to the vault's key: data that
// outlived a lost key file must not keep anyone from storing secrets under a new one.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Wrap(ctx context.Context, name string, dataKey []byte) ([]byte, error) {
	key, err := v.wrappingKey(ctx)
	if err != nil {
		return nil, err
	}
	return key.Seal(nil, nil, dataKey, binding("wrap:"+name, nil)), nil
}

// Unwrap undoes [Vault.Wrap]. With a missing or wrong key, it fails with an [*Error].
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Unwrap(ctx context.Context, name string, wrapped []byte) ([]byte, error) {
	const advice = "Use the original key, from DOTCALL_KEY or the key file"
	key, err := v.storedKey(ctx)
	if err != nil {
		return nil, err
	}
	if key == nil {
		if key, _, err = v.readKey(); err != nil {
			return nil, errorf("the key that sealed it is missing. %s", advice)
		}
	}
	dataKey, err := key.Open(nil, nil, wrapped, binding("wrap:"+name, nil))
	if err != nil {
		return nil, errorf("it was sealed with another key. %s", advice)
	}
	return dataKey, nil
}

func (v *Vault) wrappingKey(ctx context.Context) (cipher.AEAD, error) {
	key, err := v.storedKey(ctx)
	switch {
	case key != nil || err != nil:
		return key, err
	case v.opts.Remote && v.opts.Key == "":
		return nil, errorf("DOTCALL_KEY is not set. Give every process on the database the same one")
	}
	return v.readOrMakeKey()
}
