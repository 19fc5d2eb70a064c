package picture

// inverseDCT paints a block and clears it. Filled is the union of its coefficients' places.
//
// This is the algorithm of Loeffler, Ligtenberg and Moschytz (1989), with the 13-bit
// constants and the two extra bits between the passes that make it libjpeg's to the bit.
func inverseDCT(dst []byte, stride int, block *[64]int32, filled uint8) {
	if filled == 0 {
		flat := uint64(clamp((block[0]+4)>>3+128)) * 0x0101010101010101
		for y := range 8 {
			le.PutUint64(dst[y*stride:], flat)
		}
		return
	}
	paintBlock(dst[:7*stride+8], stride, block)
}

func paintBlockPlain(dst []byte, stride int, block *[64]int32) {
	var between, pixels [64]int32
	idctPass(&between, block, 11)
	idctPass(&pixels, &between, 18)
	for i, v := range pixels {
		dst[i/8*stride+i%8] = clamp(v + 128)
	}
	*block = [64]int32{}
}

// idctPass transforms each column of in, and writes it as a row of out.
func idctPass(out, in *[64]int32, shift uint) {
	for x := range 8 {
		z := (in[x+16] + in[x+48]) * 4433
		near, far := z+in[x+16]*6270, z-in[x+48]*15137
		sum, difference := (in[x]+in[x+32])<<13+1<<(shift-1), (in[x]-in[x+32])<<13+1<<(shift-1)
		even := [4]int32{sum + near, difference + far, difference - far, sum - near}

		a, b, c, d := in[x+8], in[x+24], in[x+40], in[x+56]
		z = (a + b + c + d) * 9633
		ad, bc, bd, ac := (a+d)*-7373, (b+c)*-20995, z-(b+d)*16069, z-(a+c)*3196
		odd := [4]int32{a*12299 + ad + ac, b*25172 + bc + bd, c*16819 + bc + ac, d*2446 + ad + bd}
		for i := range 4 {
			out[8*x+i], out[8*x+7-i] = (even[i]+odd[i])>>shift, (even[i]-odd[i])>>shift
		}
	}
}
