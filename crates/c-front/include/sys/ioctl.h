/* Requests to devices. */
#pragma once

int ioctl(int, unsigned long, ...);
