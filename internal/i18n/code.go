package i18n

import (
	"errors"
	"strings"
)

// Kind is the class of a Code. A front end maps it to a status.
type Kind int

// The kinds of error.
const (
	Internal       Kind = iota // the error has no Code
	Rejected                   // the request cannot be carried out in the current state
	NotFound                   // the named object does not exist
	TooLarge                   // the request exceeds a size limit
	Unavailable                // Temporal or a worker did not answer; the request may be retried
	StorageFailure             // the database is unreachable or the disk is full
)

// Code identifies an error independently of its wording, and holds its message in each language.
type Code struct {
	ID   string
	Kind Kind
	Phrase
}

// Error is an error with a Code. It is translated when a front end calls LocalizeError.
type Error struct {
	Code Code
	// Invalid marks invalid usage or settings, as opposed to a runtime failure.
	Invalid bool
	// Args are the arguments of the message. Those that are errors are its causes.
	Args []any
}

// Err returns an error with this code.
func (c Code) Err(args ...any) error { return &Error{Code: c, Args: args} }

// Invalid returns an error with this code that is caused by the user's input or settings.
func (c Code) Invalid(args ...any) error { return &Error{Code: c, Invalid: true, Args: args} }

// Is reports whether c is the code of err. The codes of its causes do not match.
func (c Code) Is(err error) bool { return GetCode(err).ID == c.ID }

func (e *Error) Error() string { return e.Code.Format(English, e.Args...) }

// Unwrap returns the causes of e.
func (e *Error) Unwrap() []error {
	var causes []error
	for _, arg := range e.Args {
		if cause, ok := arg.(error); ok {
			causes = append(causes, cause)
		}
	}
	return causes
}

// GetCode returns the outermost code in err's chain, or the zero Code if there is none.
func GetCode(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Code{}
}

// IsInvalid reports whether err is caused by the user's input or settings.
func IsInvalid(err error) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Invalid
}

// LocalizeError returns err's message, with the part that comes from the catalogue in lang.
func LocalizeError(err error, lang Lang) string {
	if coded, ok := errors.AsType[*Error](err); ok {
		return strings.Replace(err.Error(), coded.Error(), coded.Code.Format(lang, coded.Args...), 1)
	}
	return err.Error()
}
