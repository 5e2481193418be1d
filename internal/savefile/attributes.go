package savefile

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes gives to exactly the extended attributes of from. On Linux those include its ACL.
func copyAttributes(to, from *os.File) error {
	want, errFrom := attributes(from)
	have, errTo := attributes(to)
	errs := []error{errFrom, errTo}
	for name := range have {
		if _, wanted := want[name]; !wanted { // such as the ACL that a folder gives to new files
			errs = append(errs, unix.Fremovexattr(int(to.Fd()), name))
		}
	}
	for name, value := range want {
		if old, ok := have[name]; !ok || old != value { // a security label may not be set, even to what it is
			errs = append(errs, unix.Fsetxattr(int(to.Fd()), name, []byte(value), 0))
		}
	}
	return errors.Join(errs...)
}

func attributes(file *os.File) (map[string]string, error) {
	fd := int(file.Fd())
	names, err := sized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	if errors.Is(err, unix.ENOTSUP) {
		err = nil
	}
	values := map[string]string{}
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		value, readErr := sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) })
		values[name], err = value, errors.Join(err, readErr)
	}
	return values, err
}

// sized makes a system call that tells how much room it needs when it is given none.
func sized(read func(buffer []byte) (int, error)) (string, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buffer := make([]byte, size)
	size, err = read(buffer)
	return string(buffer[:max(0, size)]), err
}
