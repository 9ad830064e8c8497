// Makes any file answer as a framebuffer device would, with the kernel's own structs. FB holds the bits in a pixel, the
// lowest bits of red and blue, and the stride. The screen is 40x20, and panned by 1 and 2.

#include <errno.h>
#include <linux/fb.h>
#include <stdio.h>
#include <stdlib.h>

int ioctl(int file, unsigned long request, void *answer) {
    unsigned bits, red, blue, stride;
    sscanf(getenv("FB"), "%u %u %u %u", &bits, &red, &blue, &stride);
    unsigned outer = bits == 16 ? 5 : 8, middle = bits == 16 ? 6 : 8;
    if (request == FBIOGET_VSCREENINFO) {
        *(struct fb_var_screeninfo *)answer = (struct fb_var_screeninfo){
            .xres = 40, .yres = 20, .xres_virtual = 41, .yres_virtual = 40, .xoffset = 1, .yoffset = 2,
            .bits_per_pixel = bits, .red = {red, outer}, .green = {outer, middle}, .blue = {blue, outer},
        };
    } else if (request == FBIOGET_FSCREENINFO) {
        *(struct fb_fix_screeninfo *)answer = (struct fb_fix_screeninfo){.line_length = stride};
    } else {
        errno = ENOTTY;
        return -1;
    }
    return 0;
}
