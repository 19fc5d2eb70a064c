package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL takes about a second for 4 MiB, and it recurses on each bracket and each operator.
const (
	mostBytes     = 8 << 20
	mostNesting   = 1000
	mostOperators = 50_000
)

// checkLimits refuses a text that HCL would take long over, or overflow its stack on.
// JSON's brackets and strings are HCL's too.
func checkLimits(name string, text []byte) hcl.Diagnostics {
	refuse := func(summary, detail string, limit int) hcl.Diagnostics {
		return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, name, limit)}}
	}
	if len(text) > mostBytes {
		return refuse("File too large", "%s has more than %d MiB, the most for a pipeline or var file. Rows belong in a source's file.", mostBytes>>20)
	}
	tokens, _ := hclsyntax.LexConfig(text, name, hcl.InitialPos) // the parser reports the same mistakes
	depth, operators := 0, 0
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			if token.Type == hclsyntax.TokenTemplateControl || i > 0 && endsATerm(tokens[i-1]) && token.Type == hclsyntax.TokenOBrack {
				operators++ // directives nest, and indexes chain, with no bracket left open
			}
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
			hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual,
			hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			operators++
		}
		if depth > mostNesting {
			return refuse("Nested too deeply", "%s has more than %d brackets open at once. Close them.", mostNesting)
		}
	}
	if operators > mostOperators {
		return refuse("Too many operators", "%s has more than %d operators. To choose among many values, use contains and a list.", mostOperators)
	}
	return nil
}

func endsATerm(t hclsyntax.Token) bool {
	return t.Type == hclsyntax.TokenCBrack || t.Type == hclsyntax.TokenIdent
}
