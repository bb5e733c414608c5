# Compiles some of the stb libraries from their installed headers.
LIBRARIES = image_write image_resize truetype rect_pack ds dxt perlin sprintf

libstb.a: $(LIBRARIES:%=stb_%.o)
	ar rcsD $@ $^

stb_%.o: /usr/include/stb/stb_%.h
	gcc -O2 -w -x c -DSTB_$(shell echo $* | tr a-z A-Z)_IMPLEMENTATION -c $< -o $@
